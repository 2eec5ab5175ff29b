"""The operations behind the commands and the library: each joins the stages, and decides nothing itself."""
