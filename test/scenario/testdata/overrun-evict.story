node box
policy
  windows: {day: {hours: 10:00-18:00}}
  rules: [{name: day, during: day, deny: true, overrun: evict}]
user1: submit --time 3h --linger 1h
warned "may be evicted by rule day at 10:00"
at 18:00
event 09:59:59 "job 1.0 is back in the queue: evicted by rule day"
job 1 running attempts 2
