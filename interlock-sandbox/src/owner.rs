//! All that a sandbox's owner has put in its way.

#[cfg(target_os = "linux")]
use std::sync::Arc;

use crate::equipment::Equipment;
#[cfg(target_os = "linux")]
use crate::gateway::Gateway;
use crate::judge::SharedJudge;
use crate::observer::Observer;

pub(crate) struct Owner {
    pub judge: SharedJudge,
    pub observer: Option<Box<dyn Observer>>,
    pub equipment: Equipment,
    /// Without one, nothing leaves a brokered network.
    #[cfg(target_os = "linux")]
    pub gateway: Option<Arc<dyn Gateway>>,
}
