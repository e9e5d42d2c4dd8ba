kind: naive-bayes
data: messages.csv
label: label
text: message
