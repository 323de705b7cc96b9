package live

import "encoding/json"

// object has the fields, of all the kinds that are listed, that bear on placement.
type object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name              string          `json:"name"`
		Namespace         string          `json:"namespace,omitempty"`
		UID               string          `json:"uid"`
		Labels            json.RawMessage `json:"labels,omitempty"`
		DeletionTimestamp string          `json:"deletionTimestamp,omitempty"`
		OwnerReferences   []struct {
			APIVersion string `json:"apiVersion"`
			Kind       string `json:"kind"`
			Name       string `json:"name"`
			Controller bool   `json:"controller"`
		} `json:"ownerReferences,omitempty"`
	} `json:"metadata"`
	Spec struct {
		podSpec
		ProviderID    string          `json:"providerID,omitempty"`
		Taints        json.RawMessage `json:"taints,omitempty"`
		Unschedulable bool            `json:"unschedulable,omitempty"`
		AccessModes   []string        `json:"accessModes,omitempty"`
		VolumeName    string          `json:"volumeName,omitempty"`
		NodeAffinity  json.RawMessage `json:"nodeAffinity,omitempty"`
	} `json:"spec"`
	Status struct {
		Allocatable json.RawMessage `json:"allocatable,omitempty"`
	} `json:"status,omitzero"`
}

type podSpec struct {
	NodeName       string          `json:"nodeName,omitempty"`
	NodeSelector   json.RawMessage `json:"nodeSelector,omitempty"`
	Affinity       json.RawMessage `json:"affinity,omitempty"`
	Tolerations    json.RawMessage `json:"tolerations,omitempty"`
	Spreads        json.RawMessage `json:"topologySpreadConstraints,omitempty"`
	Resources      json.RawMessage `json:"resources,omitempty"`
	ResourceClaims json.RawMessage `json:"resourceClaims,omitempty"`
	Overhead       json.RawMessage `json:"overhead,omitempty"`
	HostNetwork    bool            `json:"hostNetwork,omitempty"`
	RestartPolicy  string          `json:"restartPolicy,omitempty"`
	Containers     []container     `json:"containers,omitempty"`
	InitContainers []container     `json:"initContainers,omitempty"`
	Volumes        []struct {
		Name     string          `json:"name"`
		Claim    json.RawMessage `json:"persistentVolumeClaim,omitempty"`
		HostPath json.RawMessage `json:"hostPath,omitempty"`
	} `json:"volumes,omitempty"`
}

type container struct {
	Name          string          `json:"name"`
	Image         string          `json:"image"`
	Resources     json.RawMessage `json:"resources,omitempty"`
	Ports         json.RawMessage `json:"ports,omitempty"`
	RestartPolicy string          `json:"restartPolicy,omitempty"`
	VolumeMounts  []struct {
		Name     string `json:"name"`
		ReadOnly bool   `json:"readOnly,omitempty"`
	} `json:"volumeMounts,omitempty"`
}
