# Seventeen kinds of job can no longer start, and the next still has its earmark.
node box
policy
  queue: easy
user2: submit --gpus 1 --time 30m
user1: submit --gpus 4 --time 2h
user1: submit --gpus 4 --time 3h
user1: submit --gpus 4 --time 4h
user1: submit --gpus 4 --time 5h
user1: submit --gpus 4 --time 6h
user1: submit --gpus 4 --time 7h
user1: submit --gpus 4 --time 8h
user1: submit --gpus 4 --time 9h
user1: submit --gpus 4 --time 10h
user1: submit --gpus 4 --time 11h
user1: submit --gpus 4 --time 12h
user1: submit --gpus 4 --time 13h
user1: submit --gpus 4 --time 14h
user1: submit --gpus 4 --time 15h
user1: submit --gpus 4 --time 16h
user1: submit --gpus 4 --time 17h
user1: submit --gpus 4 --time 18h
policy
  queue: easy
  rules: [{leave_gpus: 1}]
user3: submit --gpus 3 --time 1h
user2: submit --gpus 1 --time 1h
job 20 idle
at 08:31
job 19 running started 08:30
