# shellcheck shell=bash
processes=${PROCESSES:-2000}
echo "By process: a build of $processes short processes, with make -j$(nproc) (median wall time)"
events=task-clock,page-faults,context-switches
project=$(mktemp -d)
# Each step assembles two instructions, and make runs it without a shell.
printf '.text\nnop\nnop\n' >"$project/step.s"
{
  echo "all: $(seq -s ' ' -f 'step%g' "$processes")"
  printf 'step%%:\n\tas -o /dev/null step.s\n'
} >"$project/Makefile"
steps=(make -r -s -j"$(nproc)" -C "$project")

race 21 0 \
  alone "${steps[@]}" ::: \
  "counted as one" forge-stat -e "$events" -- "${steps[@]}" ::: \
  "--per-comm" forge-stat --per-comm -e "$events" -- "${steps[@]}" ::: \
  "--per-process" forge-stat --per-process -e "$events" -- "${steps[@]}"
target "--per-comm" alone most 1.05
target "--per-comm" "counted as one" most 1.05
rm -r "$project"
