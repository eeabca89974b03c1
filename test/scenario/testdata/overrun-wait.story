# max_time compares the limit alone. A job with no limit needs min_run, and is evicted.
node box
policy
  windows: {day: {hours: 10:00-18:00}}
  rules: [{during: day, max_time: 1h}]
user1: submit --time 2h
user1: submit
job 1 idle expected 18:00
job 2 running
at 09:30
user1: submit --time 1h
admin: submit --time 61m
user1: submit
at 10:00
job 2 idle attempts 1
job 3 running
job 4 idle
job 5 idle attempts 0
