# The job in r3 keeps its GPU, so it is r2 that goes short.
node box
user1: reserve --gpus 2 --for 2h
user2: reserve --gpus 1 --for 2h
user3: reserve --gpus 1 --for 2h
user3: submit --gpus 1
node box --gpus 3
reservation r1 active
reservation r2 at-risk
reservation r3 active
