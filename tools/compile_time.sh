#!/usr/bin/env bash
# Times the compilation of a small program that uses Plait, and fails if it is over the budget.
set -euo pipefail
cd "$(dirname "$0")/.."

budget_ms=2000
program=tests/packaging/consumer/main.cpp
compile=("${CXX:-g++}" -std=c++20 -O2 -I include -c "$program" -o /dev/null)

# The best of a few runs, in processor time, so that a busy machine does not count.
TIMEFORMAT='%3U %3S'
best_ms=
for _ in 1 2 3; do
  times=$({ time CCACHE_DISABLE=1 "${compile[@]}" 2>&3; } 3>&2 2>&1)
  read -r user_ms system_ms <<<"${times//[.,]/}"
  ms=$((10#$user_ms + 10#$system_ms))
  if [[ -z $best_ms ]] || ((ms < best_ms)); then best_ms=$ms; fi
done

echo "${compile[*]}"
echo "$best_ms ms, of a budget of $budget_ms ms"
((best_ms < budget_ms))
