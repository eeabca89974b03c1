# The evicted job ignores its signal, and the limited one is never cut short.
node box
user2: submit --gpus 2 --linger 1d
user3: submit --gpus 2 --time 2h --linger 1d
user1: reserve --gpus 4 --at 10:00 --for 1h
refused "job 2.0 (user3) holds 2 GPUs until 10:00" "10:00:30 UTC"
user1: reserve --gpus 2 --at 10:00 --for 1h
user1: submit --gpus 2 --reservation r1
why 3 start 10:00 guaranteed yes says "reservation r1 guarantees"
at 10:00
job 3 running started 10:00 in r1
job 2 running attempts 1
