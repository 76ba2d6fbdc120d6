#!/usr/bin/env bash
# Checks what plait-info, the first argument, reports about present and missing devices.
set -uo pipefail
info=$1

# expect STATUS PATTERN [VARIABLE=VALUE...]
expect() {
  local output status
  output=$(env "${@:3}" "$info" 2>&1)
  status=$?
  if ((status != $1)) || ! grep -Eq "$2" <<<"$output"; then
    printf 'FAILED with %s: expected status %s and /%s/, but got %s and:\n%s\n' \
      "${*:3}" "$1" "$2" "$status" "$output"
    exit 1
  fi
}

expect 0 '^  cpu +[^ ]'
expect 0 '^  check +an interpreter'
expect 0 '^Default: cpu' PLAIT_DEVICE=cpu
expect 0 '^Default: check' PLAIT_DEVICE=check
expect 0 '^  cuda .*unavailable' CUDA_VISIBLE_DEVICES=-1
expect 0 '^  webgpu .*unavailable.*/absent/libwgpu\.so' PLAIT_WGPU_LIBRARY=/absent/libwgpu.so
expect 1 '^plait-info: .*cpu:1 is unavailable' PLAIT_DEVICE=cpu:1
expect 1 '^plait-info: .*abacus.* check' PLAIT_DEVICE=abacus
