node box
policy
  windows: {day: {hours: 08:00-12:00}}
  rules: [{yield_to: [interactive]}, {outside: day, jobs: [interactive], deny: true}]
user1: submit --gpus 1 --time 8h
user2: shell --gpus 4 --time 2h
user3: submit --gpus 1 --time 1h
at 09:59
job 3 idle
at 10:00
job 3 running
