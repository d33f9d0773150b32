/* Calls nothing of what it is linked with. */
int main(void) { return 0; }
