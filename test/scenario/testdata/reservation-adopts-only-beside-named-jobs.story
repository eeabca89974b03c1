# A job that names the reservation goes first, even if it comes within the last grace.
node box
user1: submit --gpus 2 --count 2 --linger 1h
user1: reserve --gpus 4 --at 10:00 --for 2h
unwarned
at 09:59:50
user1: submit --gpus 2 --reservation r1
why 2 guaranteed yes
at 10:00
job 2 running started 10:00 in r1
job 1.0 running started 08:00 in r1
job 1.1 idle
