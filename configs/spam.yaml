# A spam filter, trained on a few made-up messages. Then try:
#   echo 'Claim your free prize' | bayesq bayes classify runs/spam --explain 3
kind: naive-bayes
data: messages.csv
label: label
text: message
tokenizer: words
lowercase: true
