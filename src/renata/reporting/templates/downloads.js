async function unpack() {
  const bytes = Uint8Array.from(atob(document.getElementById("files").textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A link to a file on the disk would be saved under the file's own name, whatever `download` says.
const files = await unpack();
for (const link of document.querySelectorAll("a[download]")) {
  link.href = URL.createObjectURL(new Blob([files[link.getAttribute("href")]]));
}
