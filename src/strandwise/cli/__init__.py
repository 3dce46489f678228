"""The command line: parse, read, call the library, write. Heavy imports wait for a command."""
