"""One model of a module, under every feature: its statements, scopes and imported names, and one resolver."""
