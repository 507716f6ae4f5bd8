# The ordinary user that root runs tests as, on this host and in the test machine.

readonly test_user=sandkeep-test
readonly test_user_id=60999
readonly test_user_range=1610612736:65536
readonly test_user_home=$cache_dir/test-user
