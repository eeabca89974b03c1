node box
user1: submit --runs 1h --count 2
user1: submit --runs 1h --after 1 --exit 1
user1: submit --after 2
user1: submit --after 3.0
user1: submit --after 9
refused "there is no job 9 to wait for"
why 2 start unknown says "It waits for job 1 to succeed"
at 10:00
job 2 failed started 09:00
job 3 failed attempts 0 reason "job 2, which it waited for, did not succeed"
job 4 failed attempts 0
user1: submit --after 2
refused "job 2.0 did not succeed (exit status 1)"
user1: submit --after 1
job 5 running
