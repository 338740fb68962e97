const stops = JSON.parse(document.getElementById("stops").textContent);
const slider = document.getElementById("alpha");
const ranking = document.getElementById("ranking");
const rows = [...ranking.children].sort((a, b) => a.dataset.index - b.dataset.index);
const wantsStillness = matchMedia("(prefers-reduced-motion: reduce)");

function fill(row, bar) {
  ["--low", "--value", "--high"].forEach((name, i) => row.style.setProperty(name, `${bar.at[i]}%`));
  row.querySelector(".gain b").textContent = bar.value;
  row.querySelector(".gain small").textContent = bar.interval;
}

function show() {
  const stop = stops[slider.value];
  const tops = rows.map((row) => row.offsetTop);
  document.getElementById("alpha-value").textContent = stop.alpha;
  document.getElementById("alpha-sentence").textContent = stop.sentence;
  slider.setAttribute("aria-valuetext", stop.alpha);
  rows.forEach((row, index) => fill(row, stop.bars[index]));
  ranking.append(...stop.order.map((index) => rows[index]));
  if (wantsStillness.matches) return;
  // Each row slides from where it was, so that the eye can follow it.
  rows.forEach((row, index) => {
    row.animate({ translate: [`0 ${tops[index] - row.offsetTop}px`, "0 0"] }, 180);
  });
}

slider.addEventListener("input", () => {
  show();
  const address = new URL(location);
  address.searchParams.set("alpha", stops[slider.value].alpha);
  history.replaceState(null, "", address);
});
const asked = parseFloat(new URLSearchParams(location.search).get("alpha"));
const distances = stops.map((stop) => Math.abs(stop.alpha - asked));
if (Number.isFinite(asked)) slider.value = distances.indexOf(Math.min(...distances));
show();
