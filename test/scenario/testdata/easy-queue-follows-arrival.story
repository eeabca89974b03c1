node box
policy
  queue: easy
user1: submit --gpus 4 --time 1h --count 2
user2: submit --gpus 4 --time 10m --priority 300
at 09:00
job 1.1 running
job 2 idle expected 10:00:30
