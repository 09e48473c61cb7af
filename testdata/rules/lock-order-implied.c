/* Reclaim, a page fault, a page's lock and a journal handle each stand in the order. */
#include <linux/shrinker.h>

#define GFP_NOFS 0x4u
struct folio { unsigned long flags; };
unsigned int memalloc_nofs_save(void);
void memalloc_nofs_restore(unsigned int saved);
void folio_lock(struct folio *folio);
void folio_unlock(struct folio *folio);
void *jbd2_journal_start(void *journal, int blocks);
int jbd2_journal_stop(void *handle);

static DEFINE_MUTEX(barn);
static DEFINE_MUTEX(loft);
static DEFINE_MUTEX(cellar);
static DEFINE_MUTEX(attic);
static void *bale;

static unsigned long thin_out(struct shrinker *s)
{
	mutex_lock(&barn);
	kfree(bale);
	mutex_unlock(&barn);
	return 1;
}

struct shrinker hay = { .scan_objects = thin_out };

static void *make_bale(gfp_t flags)
{
	return kmalloc(64, flags);
}

void stack(void)
{
	mutex_lock(&barn);
	bale = make_bale(GFP_KERNEL);	/* expect: lock-order */
	mutex_unlock(&barn);
}

void stack_without_reclaim(void)
{
	unsigned int saved;

	mutex_lock(&barn);
	bale = make_bale(GFP_NOFS);
	saved = memalloc_nofs_save();
	bale = kmalloc(64, GFP_KERNEL);
	memalloc_nofs_restore(saved);
	mutex_unlock(&barn);
}

static int map_loft(void *file)
{
	mutex_lock(&loft);
	mutex_unlock(&loft);
	return 0;
}

const struct file_operations loft_operations = { .mmap = map_loft };

void show_loft(void __user *to)
{
	mutex_lock(&loft);
	copy_to_user(to, &bale, sizeof(bale));	/* expect: lock-order */
	mutex_unlock(&loft);
	copy_to_user(to, &bale, sizeof(bale));
}

void fill(struct folio *folio)
{
	folio_lock(folio);
	mutex_lock(&cellar);	/* expect: lock-order */
	mutex_unlock(&cellar);
	folio_unlock(folio);
}

void drain(struct folio *folio)
{
	mutex_lock(&cellar);
	folio_lock(folio);
	folio_unlock(folio);
	mutex_unlock(&cellar);
}

/* The end of the I/O unlocks it. */
void start_reading(struct folio *folio)
{
	folio_lock(folio);
	writel(1, bale);
}

void record(void *journal)
{
	void *handle = jbd2_journal_start(journal, 1);

	if (IS_ERR(handle))
		return;
	mutex_lock(&attic);	/* expect: lock-order */
	mutex_unlock(&attic);
	jbd2_journal_stop(handle);
}

void tidy(void *journal)
{
	void *handle;

	mutex_lock(&attic);
	handle = jbd2_journal_start(journal, 1);
	if (!IS_ERR(handle))
		jbd2_journal_stop(handle);
	mutex_unlock(&attic);
}
