# A new rule evicts the job at once, and its grace would reach into the maintenance.
node box1
admin: reserve --maintenance --node box1 --for 1h --at +3h
user1: submit --runs 7h --linger 1h --gpus 2
after 179m
policy
  batch: {grace: 2m}
  opportunistic: [batch]
  windows: {night: {hours: 21:00-09:00}}
  rules:
  - {outside: night, deny: true, overrun: evict}
after 1m
job 1 idle
