node box1
user1: submit --count 2 --runs 1m --leave_in_queue "JobStatus == 4 && time() - CompletionDate < 600"
user1: submit --after 1 --runs 1m
user1: submit --count 3 --hold --leave_in_queue true
user1: submit --linger 10s --leave_in_queue true
after 5m
review
job 1 completed kept yes
job 2 completed kept no
user1: hold 1
refused "has ended" "leave_in_queue"
why 1 says "roost rm 1.0 takes it off"
user2: rm 1.0
refused "permission denied"
user1: rm 1.0
job 1.0 completed kept no
after 7m
job 1.1 completed kept yes
review
job 1.1 completed kept no

user1: rm 3
job 3 removed kept yes
user1: rm 3.1
job 3.1 removed kept no
job 3.2 removed kept yes
user1: rm 4
user1: rm --all
after 10s
job 3 removed kept no
job 4 removed kept no
