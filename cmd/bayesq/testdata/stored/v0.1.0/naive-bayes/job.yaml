kind: naive-bayes
data: ../../messages.csv
label: label
text: [message]
tokenizer: whitespace
distribution: multinomial
alpha: 1
shard_bytes: 16000000
