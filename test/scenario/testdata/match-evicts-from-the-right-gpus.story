node box1 --gpus 2 --capabilities 9,7
user1: submit --gpus 1 --opportunistic
after 1h
user1: submit --gpus 1 --opportunistic
user2: submit --gpus 1 --require-gpus Capability>8
job 3 running gpus box1-0
job 2 running attempts 1

# A reservation counts GPUs, so it guarantees nothing to a job that wants particular ones.
user3: reserve --gpus 1 --for 1h --at +2h
user3: submit --gpus 1 --reservation r1 --require-gpus Capability>8
why 4 guaranteed no
