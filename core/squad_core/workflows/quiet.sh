#!/bin/sh
# Starts the script interpreter that is linked beside this file's link, away from the terminal.
exec "${0%/*}/monty" "$@" 2>/dev/null
