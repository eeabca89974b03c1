node box1 --gpus 1
node box2 --gpus 1
policy
  interactive: {preempt_after: 0s}
user1: submit --gpus 1 --time 8h
after 1h
user2: submit --gpus 1 --time 8h
after 1h
user3: shell --gpus 1
job 1 running attempts 1
job 3 running on box2
