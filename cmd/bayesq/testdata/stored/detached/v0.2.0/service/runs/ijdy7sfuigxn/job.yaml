kind: naive-bayes
data: /study/messages.csv
label: label
text: [message]
tokenizer: whitespace
distribution: multinomial
alpha: 1
shard_bytes: 16000000
