/* Asks for one of the driver's private tables, and does without it. */
int cuInit(unsigned flags), cuGetExportTable(const void **table, const void *id);

int main(void) {
    const void *table;
    const char id[16] = "";
    return cuInit(0) != 0 || cuGetExportTable(&table, id) == 0;
}
