# Seventeen kinds of job wait for the night, and the day's whole-box job still has its earmark.
node box
policy
  queue: easy
  windows: {day: {hours: Mon-Fri 08:00-18:00}}
  rules: [{during: day, max_time: 1h}]
user2: submit --gpus 1 --time 30m
user1: submit --gpus 1 --time 2h
user1: submit --gpus 1 --time 3h
user1: submit --gpus 1 --time 4h
user1: submit --gpus 1 --time 5h
user1: submit --gpus 1 --time 6h
user1: submit --gpus 1 --time 7h
user1: submit --gpus 1 --time 8h
user1: submit --gpus 1 --time 9h
user1: submit --gpus 1 --time 10h
user1: submit --gpus 1 --time 11h
user1: submit --gpus 1 --time 12h
user1: submit --gpus 1 --time 13h
user1: submit --gpus 1 --time 14h
user1: submit --gpus 1 --time 15h
user1: submit --gpus 1 --time 16h
user1: submit --gpus 1 --time 17h
user1: submit --gpus 1 --time 18h
user3: submit --gpus 4 --time 1h
user2: submit --gpus 1 --time 1h
job 20 idle reason "job 19.0 (user3) has an earmark"
at 08:31
job 19 running started 08:30
