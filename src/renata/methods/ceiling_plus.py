"""`renata_plus` with the excluded cells put back: the best that the missing rows could buy."""

from renata.methods.renata_plus import RenataPlus


class CeilingPlus(RenataPlus):
    description = "renata_plus with the excluded cell put back: a bound, not a method"
    assumption = ""
    recommended_for = ()
    sees_excluded = True
