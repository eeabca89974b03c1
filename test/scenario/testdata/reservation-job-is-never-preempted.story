node box
policy
  interactive: {preempt_after: 0s}
user1: reserve --gpus 4 --for 2h
user1: submit --gpus 4 --opportunistic
user2: shell --gpus 1
after 1h
job 1 running attempts 1
job 2 idle expected 10:00
