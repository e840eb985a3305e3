"""`python -m hub4`."""

from hub4.commands import main

main()
