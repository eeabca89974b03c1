# Job 2 waits for the evening, so the queue's one earmark is still there for job 3.
node box
policy
  queue: easy
  windows: {day: {hours: 08:00-18:00}}
  rules: [{during: day, max_time: 2h}]
user1: submit --gpus 2 --time 1h
user1: submit --gpus 1 --time 8h
user2: submit --gpus 4 --time 1h
user3: submit --gpus 1 --time 2h
calendar earmark 2.0 18:00 02:00:30
job 4 idle reason "job 3.0 (user2) has an earmark"
