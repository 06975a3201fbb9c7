"""What every part uses: errors, and reading and writing photos and files. No torch and no OpenMMLab."""
