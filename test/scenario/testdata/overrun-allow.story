node box
policy
  windows: {day: {hours: 10:00-18:00}}
  rules: [{during: day, deny: true, overrun: allow}]
at 09:59
user1: submit
unwarned
at 10:00
user1: submit --time 1m
at 17:00
job 1 running attempts 1
job 2 idle expected 18:00
