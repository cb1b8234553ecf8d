"""GNU Backgammon as an opponent."""

from zerojax.guests import Guest

GUEST = Guest(players={"gnubg:PLIES": f"{__name__}.opponent:GnubgPlayer"})
