package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"skerry.dev/skerry/internal/fleet/work"
	"skerry.dev/skerry/internal/kube/apply"
	"skerry.dev/skerry/internal/kube/status"
)

// inventories returns one for each delivery on the cluster, and none if their kind does not exist.
func (c *Cluster) inventories(ctx context.Context) ([]*work.Inventory, error) {
	inventories, err := work.Inventories(ctx, c)
	if status.IgnoreAbsent(err) != nil {
		return nil, fmt.Errorf("listing the deliveries: %w", err)
	}
	return inventories, nil
}

func isCommand(inventory *work.Inventory) bool {
	return strings.HasPrefix(inventory.Work(), work.CommandPrefix)
}

// checkWorkloadsChosen fails if workloads were delivered, and the user has not said what becomes of them.
func (c *Cluster) checkWorkloadsChosen(ctx context.Context, removal Removal) error {
	inventories, err := c.inventories(ctx)
	if err != nil {
		return err
	}
	delivered := slices.DeleteFunc(inventories, isTunnel)
	delivered = slices.DeleteFunc(delivered, isCommand)
	if len(delivered) > 0 && !removal.KeepWorkloads && !removal.RemoveWorkloads {
		return fmt.Errorf("%d deliveries from a hub are on this cluster: choose --keep-workloads or --remove-workloads", len(delivered))
	}
	return nil
}

// endDeliveries removes the delivered workloads, or leaves them with nothing looking after them.
func (c *Cluster) endDeliveries(ctx context.Context, removal Removal) error {
	step := "Removing the delivered workloads"
	if !removal.RemoveWorkloads {
		step = "Letting go of the delivered workloads, which stay"
	}
	return c.progress.Wait(ctx, step, func() (status.Condition, error) { return c.pruneDeliveries(ctx, removal) })
}

func (c *Cluster) pruneDeliveries(ctx context.Context, removal Removal) (status.Condition, error) {
	inventories, err := work.Inventories(ctx, c)
	if err != nil {
		return done, status.IgnoreAbsent(err)
	}
	condition := done
	if removal.RemoveWorkloads {
		condition, err = c.finishPacks(ctx)
		if err != nil {
			return status.Condition{}, err
		}
		if err := c.finishDeletions(ctx); err != nil {
			return status.Condition{}, err
		}
	}
	for _, inventory := range inventories {
		options := inventory.PruneOptions()
		options.DeleteData = removal.DeleteData
		if !removal.RemoveWorkloads && !isCommand(inventory) {
			options.Orphan = func(apply.Key) bool { return true }
		}
		pruned, err := c.finalizeInventory(ctx, inventory, options)
		if err != nil {
			return status.Condition{}, err
		}
		if !pruned.OK {
			condition = pruned
		}
	}
	return condition, nil
}

// finalizeInventory prunes with the user's own rights, and not as the work's executor, whose account may be gone.
func (c *Cluster) finalizeInventory(ctx context.Context, inventory *work.Inventory, options apply.PruneOptions) (status.Condition, error) {
	applier := inventory.Applier(c.dynamic, c.RESTMapper())
	finalized, err := prunedCondition(inventory.Finalize(ctx, applier, options))
	if err != nil {
		return status.Condition{}, fmt.Errorf("pruning the work %s: %w", inventory.Work(), err)
	}
	return finalized, nil
}
