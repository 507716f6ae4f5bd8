# The scripts that an installation needs too.
sandkeep_support_files(scripts fetch-criu lib/apt.sh lib/common.sh lib/criu.sh lib/criu-launcher)
