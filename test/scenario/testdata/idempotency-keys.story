# A key belongs to its user, and is forgotten after an hour.
node box
user1: submit --key a
user1: submit --key a
count running 1
user2: submit --key a
count running 2
user1: reserve --gpus 1 --at 12:00 --for 1h --key b
user1: reserve --gpus 1 --at 12:00 --for 1h --key b
reservation r2 absent
user1: extend r1 1h --key c
user1: extend r1 1h --key c
reservation r1 upcoming end 14:00
at 12:00
user1: submit --key a
count running 3
