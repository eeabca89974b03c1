# The session may start at 09:00, and box2 is free then.
node box1
node box2
policy
  interactive: {preempt_after: 0s}
  windows: {day: {hours: 09:00-18:00}}
  rules: [{outside: day, jobs: [interactive], deny: true}]
user1: submit --gpus 4 --opportunistic
user2: shell --gpus 4
at 09:00
job 2 running on box2
never "evicted"
