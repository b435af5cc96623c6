#!/usr/bin/env bash
# usage: dist_test.sh CONFIG CHECKPOINT PROCESSES [test options]
TOOL=test exec bash "$(dirname "$0")/dist_train.sh" "$1" "$3" "$2" "${@:4}"
