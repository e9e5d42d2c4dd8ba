# Usage: trial.sh TRIAL X SHAPE. Trial 2 fails, and trial 6 waits for as long as there is a file named hold.
if [ "$1" = 2 ]; then exit 1; fi
echo "trying $2 $3"
while [ "$1" = 6 ] && [ -e hold ]; do touch held; sleep 0.05; done
awk -v x="$2" 'BEGIN { printf "{\"value\": %.9f, \"twice\": %.9f}\n", (x - 0.3)^2, 2 * x }'
