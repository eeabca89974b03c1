# It holds nobody back meanwhile, not even those who yield to it.
node box
policy
  rules: [{yield_to: [interactive]}]
user1: submit --gpus 1 --time 1h
user2: shell --gpus 4
node box --gpus 3
why 2 says "can never start"
user3: submit --gpus 1
job 3 running
