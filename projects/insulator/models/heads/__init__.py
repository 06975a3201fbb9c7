"""Detection heads whose losses have fixed shapes and never wait for the device."""
