export { channelsOf as webhooksOf, removeChannel as removeWebhook } from './channels.js';
