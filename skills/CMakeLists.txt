# So that a skill that an upgrade renames or drops is not served on.
file(REMOVE_RECURSE ${SANDKEEP_SUPPORT_DIR}/skills)
sandkeep_support_files(skills *.md *.py)
