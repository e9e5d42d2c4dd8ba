# Trial 2 fails, and repeats its key as it does.
if [ "$BAYESQ_TRIAL" = 2 ]; then echo "refused: $API_KEY" >&2; exit 1; fi
[ -n "$API_KEY" ] && echo "$1"
