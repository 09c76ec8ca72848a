"""`make bench`: our interfaces, and races against peers. The Beam benchmark runs on its own."""
