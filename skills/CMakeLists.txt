sandkeep_support_files(skills *.md)
