# Compares the output of `compile --score --leaves --json` with XGBoost's answers in $csv.
. as $ours
| ($csv | rtrimstr("\n") | split("\n")[1:] | map(split(",")[$ours.features:] | map(tonumber))) as $rows
| ($rows | map(.[:$ours.outputs][])) as $margins
| ($margins | map(fabs) | max > 1000) as $large
| ([$margins, [.margins[][]]] | transpose | map(.[0] - .[1] | fabs) | max) as $difference
| if .leaves != ($rows | map(.[$ours.outputs:])) then
    error("the leaves differ")
  elif $difference > 0.001 + (if $large then .float32_bound else 0 end) then
    error("the margins differ by \($difference)")
  elif $difference > .rounding_bound + .float32_bound then
    error("the margins differ by \($difference), which is more than the printed bounds")
  elif $large then empty
  else $difference
  end
