# As the window opens, the job with no limit that has done least makes way.
node box
policy
  windows: {day: {hours: 12:00-18:00}}
  rules: [{during: day, leave_gpus: 1}]
user1: submit --gpus 1 --count 3
after 1h
user2: submit --gpus 1
at 12:00
job 1 running attempts 1
job 2 idle expected 18:00
user3: submit --gpus 4 --time 1h
node box --gpus 3
after 1m
count running 2
